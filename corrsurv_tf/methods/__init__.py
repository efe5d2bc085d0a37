"""Every method, deep or classical, behind one interface. `registry` names them."""
