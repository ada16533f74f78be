"""Episodes played again on the reference, to be shown as a timeline or on a page."""
