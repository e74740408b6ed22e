# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.max_time=00:00:05:00
# With callbacks, a logger or max_time, networks train one at a time and not as a stack.
accelerator: auto  # cpu or gpu; the kernel follows it, so that both run on the same hardware
devices: 1
max_epochs: ${recipe.epochs}
gradient_clip_val: null
