"""Results as people read them: plain words, tables, figures and the HTML report."""
