"""Quiet attacks on stand-in servers, one module for each family."""
