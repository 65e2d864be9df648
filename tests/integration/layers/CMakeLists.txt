reins_add_pytest(layers .)
