"""Generated homes: a floor plan, furniture, textures and baked light from one seed."""
