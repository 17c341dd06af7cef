"""Audio in: from files and arrays to blocks of float samples."""
