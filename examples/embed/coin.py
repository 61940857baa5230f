"""Compiles a script once, and runs it for several observations."""

import bayes

script = bayes.Script("""
    input heads
    theta ~ Beta(2, 2)
    x ~ Binomial(10, theta)
    observe x = heads
    report credible 0.95
""")

for heads in (3, 7):
    theta = script.run(heads=heads)[0]["theta"]
    print(f"{heads} heads: [{theta.lower:.6f}, {theta.upper:.6f}]")
