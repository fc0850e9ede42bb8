"""From segments and their image to a descriptor for each."""
