"""2s-AGCN and MS-G3D on Kinetics: put the picture's centre at zero, and negate y."""

from skelgcn.interop.normalisations.kinetics import CentrePicture

ACTORS = "score"


class CentreAndFlip(CentrePicture):
    y_sign = -1


STAGES = (CentreAndFlip,)
