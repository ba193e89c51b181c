"""Procedural forests, rendered by Blender with their true depth."""
