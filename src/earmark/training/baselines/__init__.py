"""The paper's network, the four that it is compared with, and how they are trained."""
