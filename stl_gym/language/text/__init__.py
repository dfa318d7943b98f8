"""From a sentence to words, with placeholders for its places and numbers."""
