sluice_layer(ir)
