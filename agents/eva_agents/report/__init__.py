"""The one-page report: which analyses it shows, and the HTML around them."""
