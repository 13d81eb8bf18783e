"""Every Redis key. A name that ends in a colon is a prefix. Lua scripts see the same names.

Times are milliseconds on the Redis server's clock, so hosts need not agree on the time.
"""

FORMAT = "relief:format"  # the version of this layout
UPGRADE = "relief:upgrade"  # hash: what an upgrade has still to do in the background
PROBE = "relief:probe"  # written for a moment, to learn what Redis allows
METRICS = "relief:metrics"  # hash: series -> value
GARBAGE = "relief:garbage"  # sorted set: file or folder -> when to delete it
FILES = "relief:files:"  # + id of their owner. Hash: its tenant, and file -> size and CRC-32
USAGE = "relief:usage"  # hash: tenant -> the bytes of its files
LISTING = "relief:list:"  # + name. Sorted set of ids, which sort by age
PRESENT = "relief:present:"  # + role. Sorted set: node -> when it counts as gone

DATASET = "relief:dataset:"  # + id. Hash
HOLDERS = "relief:holders:"  # + dataset id. Set of the ids of whatever needs the dataset

WORK = "relief:work:"  # + id. Hash
UNFINISHED = "relief:unfinished:"  # + tenant. Set of ids
IDEMPOTENCY = "relief:idempotency:"  # + tenant:digest. Hash: id, fingerprint
MESSAGES = "relief:messages:"  # + queue. Celery's list
CELERY = "relief:celery:"  # + what Celery notes about its queues
QUEUED = "relief:queued:"  # + queue. Sorted set: id -> since when; 0 rests, -1 is parked
LINE = "relief:line:"  # + queue:tenant:kind. Sorted set of the ids that await their turn
ROTATION = "relief:rotation:"  # + queue. List of its lines, the next in turn first
LEASES = "relief:leases"  # sorted set: id -> when its lease ends
EXPIRY = "relief:expiry"  # sorted set: id -> when to delete it
ENDED = "relief:ended"  # channel of ids

PARTICIPANTS = "relief:crew:"  # + job id. Sorted set: participant -> when its lease ends
HELD = "relief:held:"  # + job id. Hash: participant -> the shard it computes
SHARDS = "relief:shards:"  # + job id. Hash: each pass's counters, and each finished shard's file

MONITOR = "relief:monitor:"  # + id. Hash
BATCHES = "relief:batches:"  # + monitor id. List of the batches that no check has taken
RECEIPTS = "relief:receipts:"  # + monitor id. Hash: Idempotency-Key -> its batch
TURNS = "relief:turns:"  # + monitor id. List of its unfinished checks, which run in this order
SCHEDULE = "relief:schedule"  # sorted set: monitor id -> when to start its next check
DOWNLOADS = "relief:downloads"  # sorted set: check id -> when to fetch its source
LARGE = "relief:large"  # set of the large checks that have been let into the short pool
UNSETTLED = "relief:unsettled"  # sorted set of the checks that ended without a result
DELETED = "relief:deleted"  # sorted set of the deleted monitors whose belongings remain

ALERT = "relief:alert:"  # + id. Hash
OPEN_ALERTS = "relief:open-alerts"  # set of ids, of all tenants
ALERTED = "relief:alerted:"  # + monitor id. Set of the features that its open alerts cover

DELIVERY = "relief:delivery:"  # + id. Hash
OUTBOX = "relief:outbox"  # sorted set: delivery id -> when to attempt it
SECRET = "relief:secret:"  # + tenant. Hash: the keys that sign its webhooks
