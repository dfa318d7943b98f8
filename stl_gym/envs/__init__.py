"""Gymnasium environments and pictures of what happens in them."""
