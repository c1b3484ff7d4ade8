from runlake.api.base import LakeBase


class Graph(LakeBase):
    pass
