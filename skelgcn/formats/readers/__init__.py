"""A module for each kind of file, with `recognises(entry, options)` and `list_items(entries, options)`."""
