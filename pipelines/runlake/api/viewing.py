from runlake.api.base import LakeBase


class Viewing(LakeBase):
    pass
