//! The stored format in Redis. A script runs as one step, and goes by the server's clock.
//!
//! | Key, after `cliproxy:<plugin id>:` | Holds |
//! |---|---|
//! | `count:<period>/<key>` | the count |
//! | `slots:<key>` | a sorted set of request ids, scored by when each lease ends, in milliseconds |
//! | `request:<request id>` | the set of the `slots:` keys that the request is in |

use std::sync::LazyLock;

use redis::Script;

macro_rules! scripts {
    ($($(#[$doc:meta])* $name:ident = $($lua:expr),+;)*) => {$(
        $(#[$doc])*
        pub static $name: LazyLock<Script> = LazyLock::new(|| Script::new(&[$($lua),+].join("\n")));
    )*};
}

const NOW: &str = "
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)";

/// Takes the request's key, its id and the lease's length.
const LEASE: &str = "
    for _, slots in ipairs(redis.call('SMEMBERS', KEYS[1])) do
        redis.call('ZADD', slots, now + ARGV[2], ARGV[1])
        redis.call('PEXPIRE', slots, ARGV[2])
    end
    return redis.call('PEXPIRE', KEYS[1], ARGV[2])";

scripts! {
    USED = "return redis.call('GET', KEYS[1]) or 0";

    /// Takes the counter, the amount, the seconds to keep it, and a limit if there is one.
    ADD = "
        if ARGV[3] and (redis.call('GET', KEYS[1]) or 0) + ARGV[1] > tonumber(ARGV[3]) then
            return 0
        end
        redis.call('INCRBY', KEYS[1], ARGV[1])
        return redis.call('EXPIRE', KEYS[1], ARGV[2])";

    RESET = "return redis.call('DEL', KEYS[1])";

    /// Takes what `LEASE` does, then the slots' key and the limit.
    HOLD = NOW, "
        redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now)
        if not redis.call('ZSCORE', KEYS[2], ARGV[1])
            and redis.call('ZCARD', KEYS[2]) >= tonumber(ARGV[3]) then
            return 0
        end
        redis.call('SADD', KEYS[1], KEYS[2])", LEASE;

    /// Gives 0 for a request that has been released.
    RENEW = NOW, LEASE;

    RELEASE = "
        for _, slots in ipairs(redis.call('SMEMBERS', KEYS[1])) do
            redis.call('ZREM', slots, ARGV[1])
        end
        return redis.call('DEL', KEYS[1])";

    IN_FLIGHT = NOW, "return redis.call('ZCOUNT', KEYS[1], now + 1, '+inf')";
}
