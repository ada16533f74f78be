"""The built-in plug-ins. They are found by entry point, as any other is."""
