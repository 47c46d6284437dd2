"""Audio files: their hashes, their limits and their samples."""
