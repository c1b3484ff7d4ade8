from runlake.api.base import LakeBase


class Auditing(LakeBase):
    pass
