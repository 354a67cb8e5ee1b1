"""The built-in CPU renderer: an occlusion-culling rasteriser and its data layout."""
