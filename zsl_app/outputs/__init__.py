"""Results as rows, tables, pages, plots, files and folders."""
