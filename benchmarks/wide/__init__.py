"""What nobody tuned: other shapes of data, formats, sources, commands and interfaces."""
