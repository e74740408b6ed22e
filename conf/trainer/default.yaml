# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.max_time=00:00:05:00
accelerator: auto  # cpu or gpu; the kernel follows it, so that both run on the same hardware
devices: 1
max_epochs: ${recipe.epochs}
gradient_clip_val: null
