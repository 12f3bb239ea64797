"""What every subpackage may import: errors, progress, bundled files, writing files."""
