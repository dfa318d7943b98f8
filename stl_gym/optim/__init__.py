"""Optimisers: batched Adam and L-BFGS for arrays, and SOAP for torch."""
