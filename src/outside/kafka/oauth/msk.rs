//! Makes tokens for Amazon MSK's IAM access control. Each is a URL, signed with the process's AWS credentials.

use anyhow::Context;
use aws_types::region::Region;

use crate::outside::kafka::Properties;
use crate::values::Time;

pub const REGION: &str = "sasl.oauthbearer.aws.region";
/// A token is good for 15 minutes, but not for longer than the credentials that signed it. EC2 promises new
/// credentials only five minutes before the old ones expire.
const TRUSTED_SECONDS: u32 = 300;

pub fn take_region(properties: &mut Properties) -> anyhow::Result<String> {
    let is_region = |name: &String| name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let region = properties.take(REGION).filter(is_region);
    region.with_context(|| format!("MSK's IAM needs {REGION}, such as eu-west-1"))
}

/// Returns a token and the time until which it can be relied on. The credentials are looked up afresh, wherever AWS's
/// own tools look for them.
pub async fn sign(region: &str) -> anyhow::Result<(String, Time)> {
    let signed = aws_msk_iam_sasl_signer::generate_auth_token(Region::new(region.to_owned())).await;
    let (token, expires_at_ms) =
        signed.context("MSK's IAM needs AWS credentials, from a role, a profile or AWS_ACCESS_KEY_ID")?;
    Ok((token, Time::from_ms(expires_at_ms).min(Time::now().plus_seconds(TRUSTED_SECONDS))))
}
