"""A new season of penguins, of which 30 have been sexed. Do the earlier seasons help?"""

import oodlearn as ood

penguins = ood.datasets.penguins().dropna()
unsexed = penguins.query("year == 2009").sample(87, random_state=1)
task = ood.Task.from_table(penguins.drop(unsexed.index), label="sex", domain="year", target=2009)

advice = ood.advise(task)
print(advice)
right = advice.model.predict(unsexed) == unsexed.sex
print(f"\nThe model is right about {right.sum()} of the other {len(right)} birds.")
print(f"The report is in {advice.report('quickstart.html')}")
