//! What a search costs, in plain runs of the same upgrade.

use std::path::Path;

use upgauge_explore::summary::{self, Summary};

use crate::chart::{self, UPGRADE};
use crate::table::{Table, median, time};

const VARIANTS: usize = 30;

pub fn measure(out: &Path, table: &mut Table) {
    let (workspace, flags) = (chart::workspace(), format!("{UPGRADE} --time-scale 10 --out"));
    let plain = median(|number| {
        time(
            chart::baseline(&workspace, &format!("upgrade {flags}"))
                .arg(out.join(format!("explore-plain-{number}"))),
        )
    });
    let dir = out.join("explore");
    let search = time(workspace.command(&format!("explore --runs {VARIANTS} {flags}")).arg(&dir));
    let summary: Summary = serde_json::from_slice(&std::fs::read(dir.join(summary::FILE)).unwrap()).unwrap();
    assert_eq!(summary.runs, VARIANTS, "the chart has too few variants");
    let basis = format!("{search:.0} s for {} clusters, over {plain:.1} s", summary.clusters);
    table.row("30 variants over one plain run of 50d95ec", search / plain, ..=10.0, &basis);
}
