"""The study of Hashimoto, Hashimoto and Takai (arXiv 2109.04636), repeated and extended."""
