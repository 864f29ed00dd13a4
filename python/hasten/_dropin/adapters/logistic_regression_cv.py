from hasten._dropin.adapter import Adapter

adapter = Adapter(parameters="")
