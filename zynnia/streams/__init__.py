"""Pictures, videos and cameras, read side by side and run through one engine."""
