"""A case returns the work to time, and a function of its result that shows it did the same job.

Cases import scikit-learn themselves, after the contender has patched it.
"""


class Cases(dict):
    def titled(self, title):
        def register(function):
            self[function.__name__.replace("_", "-")] = title, function
            return function

        return register
