"""The local app of `zsl serve`. Its front end, in `page/`, is also the report."""
