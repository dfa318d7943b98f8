"""The shipped translator: how it is made, and how it is measured."""
