"""Tools that explain a compiled network: where it differs from golden, and where its cycles go."""
