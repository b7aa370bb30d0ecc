"""Reading files: what each holds, stated once. Needs no torch."""
