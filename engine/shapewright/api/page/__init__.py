"""One HTML file that shows a whole model. See docs/page.md."""
