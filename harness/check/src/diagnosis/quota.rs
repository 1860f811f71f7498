//! By how much a ResourceQuota fell short, which the API server's refusal leaves to its reader.

use kube_quantity::ParsedQuantity;
use upgauge_model::result::Cause;

const BINARY: [(&str, i128); 5] =
    [("Pi", 1 << 50), ("Ti", 1 << 40), ("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)];

/// Reads `exceeded quota: NAME, requested: a=1,b=2, used: a=…, limited: a=…` anywhere in a message.
pub fn shortfall(namespace: &str, message: &str) -> Option<Cause> {
    let (_, rest) = message.split_once("exceeded quota: ")?;
    let (quota, rest) = rest.split_once(", requested: ")?;
    let (requested, rest) = rest.split_once(", used: ")?;
    let (used, rest) = rest.split_once(", limited: ")?;
    let limited = rest.split([' ', ';', '"', ']', ')']).next()?;
    let short = amounts(requested).filter_map(|(resource, requested)| {
        let find = |list| amounts(list).find(|(name, _)| *name == resource).map(|(_, amount)| amount);
        let (used, limited) = (find(used)?, find(limited)?);
        let missing = thousandths(requested)? + thousandths(used)? - thousandths(limited)?;
        let missing = quantity(missing, limited.ends_with('i') || requested.ends_with('i'));
        Some(format!("{resource} is {missing} short: {requested} requested, {used} used, {limited} allowed"))
    });
    let short: Vec<String> = short.collect();
    (!short.is_empty())
        .then(|| Cause { object: format!("ResourceQuota/{namespace}/{quota}"), detail: short.join("; ") })
}

fn amounts(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|pair| pair.split_once('='))
}

fn thousandths(quantity: &str) -> Option<i128> {
    let amount = ParsedQuantity::try_from(quantity).ok()?.to_bytes_f64()?;
    (amount.abs() < 1e30).then(|| (amount * 1000.0).round() as i128)
}

fn quantity(thousandths: i128, binary: bool) -> String {
    if thousandths % 1000 != 0 {
        return format!("{thousandths}m");
    }
    let whole = thousandths / 1000;
    match BINARY.iter().find(|(_, unit)| binary && whole % unit == 0) {
        Some((suffix, unit)) => format!("{}{suffix}", whole / unit),
        None => whole.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::shortfall;

    #[test]
    fn each_resource_is_short_in_its_own_unit() {
        let message = "forbidden: exceeded quota: q, requested: cpu=1500m,memory=1Gi,pods=1, \
                       used: cpu=1,memory=3584Mi,pods=10, limited: cpu=2,memory=4Gi,pods=10";
        let cause = shortfall("a", message).unwrap();
        assert_eq!(cause.object, "ResourceQuota/a/q");
        let short: Vec<_> = cause.detail.split("; ").map(|part| part.split(':').next().unwrap()).collect();
        assert_eq!(short, ["cpu is 500m short", "memory is 512Mi short", "pods is 1 short"]);
    }

    #[test]
    fn other_messages_have_no_shortfall() {
        assert_eq!(shortfall("a", "failed quota: q: must specify cpu"), None);
        assert_eq!(shortfall("a", "exceeded quota: q, requested: cpu=x, used: cpu=1, limited: cpu=1"), None);
    }
}
