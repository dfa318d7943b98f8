"""One policy for any formula over a world's regions."""
