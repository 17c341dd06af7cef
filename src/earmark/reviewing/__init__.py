"""Results for people to look at and check."""
