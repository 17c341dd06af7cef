"""How the bundled model and its figures are made. Run each as `python -m recipes.NAME DATA`."""
