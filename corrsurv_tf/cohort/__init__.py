"""Users' tables to a Cohort: outcomes, views, and who was left out and why."""
