"""Numbers into text: R's printouts, notebook HTML, Markdown and LaTeX. No model is seen here."""
