"""The study's report: wording, figures and page."""
