//! The routes of calls that no v7 host makes, or makes for no credential.

use crate::{Context, Quota, QuotaProvider, QuotaRequest, Result};
use crate::{plugin, quota_provider, testing::*};

#[quota_provider]
#[plugin(export = false)]
struct Asking;

impl QuotaProvider for Asking {
    fn quota(&self, cx: &Context, _: &QuotaRequest) -> Result<Quota> {
        cx.http().get("https://provider.test/own").send()?;
        for other in cx.credentials().list()? {
            let cx = cx.for_credential(&cx.credentials().file(&other.index)?);
            cx.http().get("https://provider.test/other").send()?;
        }
        Ok(Quota::new())
    }
}

#[test]
fn a_quota_and_a_named_credential_each_take_their_own_route() {
    let host = Harness::plugin::<Asking>().schema(11).start().unwrap();
    host.on_http("provider.test", TestReply::new("{}"));
    host.add_credential(TestCredential::new("b.json", json!({"proxy-url": "direct"})));
    host.add_credential(TestCredential::new("c.json", json!({})));
    let file = json!({"proxy_url": "socks5://proxy.test:1080", "headers": {"x-team": "blue"}});
    host.quota(&TestCredential::new("a.json", file)).unwrap();

    let sent = host.http_requests();
    let sent: Vec<_> = sent.iter().map(|sent| (sent.own_route(), sent.header("x-team"))).collect();
    let own = (Some("socks5h://proxy.test:1080"), Some("blue"));
    assert_eq!(sent, [own, (Some("direct"), None), (None, None)]);
}
