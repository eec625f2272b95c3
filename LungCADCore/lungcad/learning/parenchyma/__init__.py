"""Training and measuring parenchyma models. Needs scikit-learn, except for keeping marked regions."""
