"""Numbers into text: R's printouts, notebook HTML, Markdown and LaTeX. Nothing here sees a model."""
