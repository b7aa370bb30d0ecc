"""The authors' and the toolboxes' files, preprocessing and weights, quirks included."""
