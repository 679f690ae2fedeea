"""Pure text edits, one module for each kind of file. Each can add what is ours and take it out again."""
